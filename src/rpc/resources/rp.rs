//! Requests about RP mode.

use tavernd::api::*;

use crate::error::Result;
use crate::library::rp;
use crate::store::Db;

pub fn mode(db: &Db, request: GetRpModeRequest) -> Result<GetRpModeResponse> {
    Ok(GetRpModeResponse { mode: Some(rp::mode(db, &request.session_id)?) })
}

pub fn set_mode(db: &Db, request: SetRpModeRequest) -> Result<SetRpModeResponse> {
    let (outcome, mode) = rp::switch(db, &request.session_id, request.active)?;
    Ok(SetRpModeResponse { outcome: outcome.into(), mode: Some(mode) })
}

pub fn policy(db: &Db, _: GetRpPolicyRequest) -> Result<GetRpPolicyResponse> {
    Ok(GetRpPolicyResponse { policy: Some(rp::policy(db)?) })
}

pub fn set_policy(db: &Db, request: SetRpPolicyRequest) -> Result<SetRpPolicyResponse> {
    Ok(SetRpPolicyResponse { policy: Some(rp::set_policy(db, &request.section)?) })
}

pub fn reset_policy(db: &Db, _: ResetRpPolicyRequest) -> Result<ResetRpPolicyResponse> {
    Ok(ResetRpPolicyResponse { policy: Some(rp::reset_policy(db)?) })
}

pub fn alert(db: &Db, request: GetRpAlertRequest) -> Result<GetRpAlertResponse> {
    Ok(GetRpAlertResponse { alert: rp::alert(db, &request.session_id)? })
}

pub fn take_alert(db: &Db, request: TakeRpAlertRequest) -> Result<TakeRpAlertResponse> {
    Ok(TakeRpAlertResponse { alert: rp::take_alert(db, &request.session_id, request.id)? })
}
