//! Reads the arguments that control a call and are not sent, such as `_fields` and `_pages`.

use std::{any::Any, sync::Arc, time::Duration};

use serde_json::{Map, Value};

use super::Faults;
use crate::catalog::{AnyControl, Control, ExtractedOperation, Given};

/// The controls that a call gave, parsed.
#[derive(Clone, Default)]
pub(crate) struct Controls(Vec<(&'static str, Arc<dyn Any + Send + Sync>)>);

impl Controls {
    pub fn get<T: Any>(&self, control: &Control<T>) -> Option<&T> {
        self.0.iter().find(|(name, _)| *name == control.usage.name)?.1.downcast_ref()
    }

    pub fn is_on(&self, flag: &Control<bool>) -> bool {
        self.get(flag) == Some(&true)
    }

    /// Takes these controls out of `given`, unless a parameter has their name.
    pub(super) fn read(
        &mut self,
        controls: &[&dyn AnyControl],
        operation: &ExtractedOperation,
        timeout: Duration,
        given: &mut Map<String, Value>,
        faults: &mut Faults,
    ) {
        if !given.keys().any(|name| name.starts_with('_')) {
            return;
        }
        for control in controls {
            let name = control.usage().name;
            let is_absent = |other| self.0.iter().all(|(read, _)| *read != other);
            if !given.contains_key(name)
                || control.usage().only_beside.is_some_and(is_absent)
                || !operation.signature().is_control(name)
            {
                continue;
            }
            match take(given, name).map(|value| control.parse(Given { value, operation, timeout }))
            {
                Some(Ok(parsed)) => self.0.push((name, parsed)),
                Some(Err(reason)) => faults.invalid(name, reason),
                None => {}
            }
        }
    }
}

/// Models give `null` or an empty string for a control that they do not need.
pub(super) fn take(given: &mut Map<String, Value>, name: &str) -> Option<Value> {
    given.swap_remove(name).filter(|value| !value.is_null() && value != "")
}
