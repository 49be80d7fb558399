//! Decides a model's properties and explains the answers: the API behind both front doors.
