//! The `scale` subresource: an `autoscaling/v1` Scale as a view of its object.

use muster_kinds::Column;
pub use muster_kinds::ScalePaths;
use muster_model::{
    Json, Status,
    schema::{Type, table},
};
use serde_json::Value;

pub const SCALE_COLUMNS: &[Column] = &[
    muster_kinds::NAME,
    Column { name: "Desired", kind: "integer", format: "", description: "The replicas asked for.", wide: false },
    Column { name: "Available", kind: "integer", format: "", description: "The replicas there are.", wide: false },
];

pub fn scale_cells(scale: &Value) -> Vec<Value> {
    vec![scale["metadata"]["name"].clone(), scale["spec"]["replicas"].int().into(), scale["status"]["replicas"].clone()]
}

pub fn scale_type() -> Result<&'static Type, Status> {
    table().kind("autoscaling/v1", "Scale").ok_or_else(|| Status::internal("the field table has no Scale"))
}
