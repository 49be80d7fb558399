//! Runs constants, generators and calls, and builds the IR and the claims.
