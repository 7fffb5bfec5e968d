//! Windrow's flow graph and its Datalog engines.
