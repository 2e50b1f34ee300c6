//! `antigravity_models`.

use super::paging::Room;
use super::{Call, Reply};
use crate::agy::{install, models};
use crate::util::error::Result;
use crate::util::json::{Json, without_empty};
use serde_json::json;

pub fn list(call: &Call) -> Result<Reply> {
    // Too old an agy would take the request for quota as a prompt, and spend some.
    let agy = install::usable(call.config)?.path;
    let models = models::list(call.config, &agy)?;
    let mut room = Room::new();
    let quota = room.take(models::quota(call.config, &agy).iter().map(Json::to_json));
    let models = room.take(models.iter().map(Json::to_json));
    Ok(without_empty(json!({"models": models, "quota": quota})).into())
}
