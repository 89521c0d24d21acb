//! Credentials, the guard and faults.
