//! What the gateway says about the cluster as a whole.

pub mod discovery;
pub mod health;
pub mod openid;
