//! Multi-agent workflows and their information flow, for any number of agents.
