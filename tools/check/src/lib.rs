//! Finds the bugs of an unmodified operator, by running it against fresh clusters with faults.
