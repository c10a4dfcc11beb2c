// Runs the test cases, under MPI where a launcher started the program.
#pragma once
#include <mpi.h>

#include <functional>

// All ranks under a launcher, else MPI_COMM_NULL.
MPI_Comm test_communicator();

// `around` gets a function that runs the cases, and returns its status.
int run_tests(int argc, char** argv, const std::function<int(const std::function<int()>&)>& around);
