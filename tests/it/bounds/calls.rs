//! Calls that wait, run at once, or are led elsewhere.
