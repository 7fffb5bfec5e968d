//! Builds a program's flow graph and answers questions about its solution.
