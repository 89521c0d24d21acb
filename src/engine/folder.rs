//! The one folder that uploads come from and downloads go to.
