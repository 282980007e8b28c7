//! One run: a spell of users and faults, a spell of calm, and a restart that must change nothing.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use fastrand::Rng;
use muster_catalog::KUBELET;

use crate::{
    actor::{Actor, NODES},
    faults, goal,
    invariants::{Verdict, broken, require},
    user::{self, one_of},
    world::{Move, World},
};

const STORMY_STEPS: usize = 400;
/// Longer than any back-off that a run can build up.
const CALM: Duration = Duration::from_secs(3600);
/// How long the goal must hold, and a restart must change nothing.
const STILL: Duration = Duration::from_secs(30);

pub fn run(seed: u64) -> (Vec<String>, Verdict) {
    let mut world = match World::new(Rng::with_seed(seed)) {
        Ok(world) => world,
        Err(why) => return (Vec::new(), Err(why)),
    };
    let phases = || {
        storm(&mut world)?;
        converge(&mut world)?;
        restart_changes_nothing(&mut world)
    };
    let verdict = catch_unwind(AssertUnwindSafe(phases)).unwrap_or_else(|_| Err("a service panicked".into()));
    (world.trace.finish(), verdict)
}

fn storm(world: &mut World) -> Verdict {
    world.pass(Duration::ZERO)?;
    // Each run has its own weather: how many faults, how slow a disk, and which controllers lag far behind.
    let fault_rate = one_of(&mut world.rng, &[5, 15, 25]);
    let disk_pace = one_of(&mut world.rng, &[60, 90, 100]);
    let paces: Vec<u32> = world.actors.iter().map(|_| one_of(&mut world.rng, &[8, 50, 70, 80])).collect();
    // A crash at a random moment seldom falls inside a batch, so one run in five has many that do.
    let mut tearing = world.rng.clone().fork();
    let tear_rate = one_of(&mut tearing, &[0, 0, 0, 0, 4]);
    for _ in 0..STORMY_STEPS {
        match world.rng.u32(..200) {
            0..40 => user::action(&mut world.rng, &world.store.mirror).into_iter().for_each(|action| world.act(action)),
            40..60 => world.now = world.now + Duration::from_millis(world.rng.u64(..3000)),
            60..62 => {
                let spell = Duration::from_secs(one_of(&mut world.rng, &[5, 5, 60, 400]));
                world.pass(spell)?;
            }
            _ => {}
        }
        // Faults strike between any two moves.
        let strikes_at = (world.rng.u32(..100) < fault_rate).then(|| world.rng.usize(..paces.len()));
        for (actor, pace) in paces.iter().enumerate() {
            if strikes_at == Some(actor) {
                faults::strike(world)?;
            }
            for action in Move::ALL {
                if world.rng.u32(..100) < *pace {
                    world.make_move(actor, action);
                }
            }
        }
        world.run_store_unevenly(disk_pace, || tearing.u32(..100) < tear_rate)?;
    }
    Ok(())
}

fn converge(world: &mut World) -> Verdict {
    world.note("user", "stops");
    world.store.webhooks.is_calm = true;
    world.deliver_all_strays();
    let deadline = world.now + CALM;
    loop {
        let before = world.changes;
        user::reliefs(&world.store.mirror).into_iter().for_each(|relief| world.act(relief));
        world.pass(STILL)?;
        if world.changes == before && world.store.mirror.of_kind("Node").count() < NODES as usize {
            world.note(KUBELET, "restarts, to register the Nodes that were deleted");
            world.actors.iter_mut().filter(|actor| actor.service() == KUBELET).for_each(Actor::crash);
        }
        let is_still = world.changes == before && !goal::is_cron_due(&world.store.mirror, world.now, STILL);
        match goal::check(&world.store.mirror, world.now).map_err(broken("goal")) {
            Ok(()) if is_still => return Ok(()),
            verdict if world.now > deadline => return verdict.and(Err("goal: the cluster keeps changing".into())),
            _ => {}
        }
    }
}

fn restart_changes_nothing(world: &mut World) -> Verdict {
    world.note("everything", "restarts");
    let before = world.changes;
    world.restart_store(false)?;
    world.actors.iter_mut().for_each(Actor::crash);
    world.pass(STILL)?;
    require(world.changes == before, || "planning again: fresh controllers changed a cluster at rest".into())
}
