//! What keeps a container from starting, in the order in which a kubelet meets it.

use muster_controller::{Defect, Lack, Waiting};

use super::{
    supplies::{Assumption, Supplies},
    view::{Container, Pod},
};

const UNPULLABLE: [&str; 4] = ["not-real", "not-exist", "nonexistent", "doesnotexist"];

pub enum Obstacle {
    InvalidImageName(Defect),
    ImagePull,
    /// A variable comes from a ConfigMap or Secret that is missing.
    Lack(Lack),
    Configuration(Defect),
    /// The container is made, and its process dies before it has begun.
    Start(Defect),
}

/// The first obstacle, or else what had to be assumed for there to be none.
pub fn check(pod: &Pod, container: &Container, supplies: &Supplies) -> Result<Vec<Assumption>, Obstacle> {
    if let Some(defect) = container.image_defect() {
        return Err(Obstacle::InvalidImageName(defect));
    }
    if UNPULLABLE.iter().any(|mark| container.image.contains(mark)) {
        return Err(Obstacle::ImagePull);
    }
    let assumptions = supplies.for_environment(pod, container).map_err(Obstacle::Lack)?;
    if let Some(defect) = container.configuration_defect(pod) {
        return Err(Obstacle::Configuration(defect));
    }
    container.memory_defect().map_or(Ok(assumptions), |defect| Err(Obstacle::Start(defect)))
}

impl Obstacle {
    pub fn concerns_the_image(&self) -> bool {
        matches!(self, Self::InvalidImageName(_) | Self::ImagePull)
    }

    pub fn into_waiting(self, container: &Container) -> Waiting {
        match self {
            Self::ImagePull => Waiting::ImagePull { container: container.name.clone() },
            Self::Lack(lack) => Waiting::Lacks(lack.into()),
            Self::InvalidImageName(defect) | Self::Configuration(defect) | Self::Start(defect) => {
                Waiting::Defect(defect.into())
            }
        }
    }
}
