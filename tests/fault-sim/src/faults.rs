//! What goes wrong between and within services. Nodes fail through what [users](crate::user) do to them.

use std::{rc::Rc, time::Duration};

use crate::{actor::Actor, invariants::Verdict, user::one_of, world::World};

#[derive(Clone, Copy, Debug)]
enum Fault {
    StreamBreaks,
    StreamExpires,
    /// The request, or the reply to it, never arrives.
    BatchIsLost,
    /// Its sender gives up, and it arrives later all the same.
    BatchIsDelayed,
    /// It arrives, and later arrives again.
    BatchIsRepeated,
    ServicePauses,
    ServiceCrashes,
    StoreRestarts,
    StoreCrashes,
    EverythingCrashes,
}

const PERCENTAGES: [(Fault, usize); 10] = [
    (Fault::StreamBreaks, 16),
    (Fault::StreamExpires, 14),
    (Fault::BatchIsLost, 22),
    (Fault::BatchIsDelayed, 12),
    (Fault::BatchIsRepeated, 12),
    (Fault::ServicePauses, 4),
    (Fault::ServiceCrashes, 16),
    (Fault::StoreRestarts, 1),
    (Fault::StoreCrashes, 2),
    (Fault::EverythingCrashes, 1),
];

pub fn strike(world: &mut World) -> Verdict {
    let faults: Vec<_> = PERCENTAGES.iter().flat_map(|&(fault, share)| std::iter::repeat_n(fault, share)).collect();
    let fault = one_of(&mut world.rng, &faults);
    // A fault does most harm to a controller that is in the middle of something.
    let busy: Vec<_> = (0..world.actors.len()).filter(|&at| world.actors[at].call.is_some()).collect();
    let victim = world.rng.choice(busy).unwrap_or_else(|| world.rng.usize(..world.actors.len()));
    let service = world.actors[victim].service();
    let now = world.now;
    let is_general = matches!(fault, Fault::StoreRestarts | Fault::StoreCrashes | Fault::EverythingCrashes);
    world.note(if is_general { "store" } else { service }, &format!("FAULT: {fault:?}"));

    let actor = &mut world.actors[victim];
    let copy = actor.call.as_ref().map(|call| Rc::new(call.stray_copy()));
    match fault {
        Fault::StreamBreaks => actor.cut_stream(false),
        Fault::StreamExpires => actor.cut_stream(true),
        Fault::BatchIsLost => actor.give_up(now),
        Fault::BatchIsDelayed => {
            world.strays.extend(actor.take_request().and(copy));
            actor.give_up(now);
        }
        Fault::BatchIsRepeated => world.strays.extend(copy),
        Fault::ServicePauses => take_down(world, service, false),
        Fault::ServiceCrashes => take_down(world, service, true),
        Fault::StoreRestarts => world.restart_store(true)?,
        Fault::StoreCrashes => world.restart_store(false)?,
        Fault::EverythingCrashes => {
            world.restart_store(false)?;
            world.actors.iter_mut().for_each(Actor::crash);
        }
    }
    Ok(())
}

/// The store goes on with whatever it has received from the service.
fn take_down(world: &mut World, service: &str, loses_its_memory: bool) {
    let seconds: &[u64] = if loses_its_memory { &[0, 0, 0, 0, 0, 1, 5, 60] } else { &[1, 5, 60] };
    let until = world.now + Duration::from_secs(one_of(&mut world.rng, seconds));
    for actor in world.actors.iter_mut().filter(|actor| actor.service() == service) {
        if loses_its_memory {
            actor.crash();
        }
        actor.down_until = until;
    }
}
