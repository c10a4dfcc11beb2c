// Runs the test cases, under MPI where a launcher started the program.
#pragma once
#include <functional>

#include "everypair/mpi/communicator.hpp"

// All ranks under a launcher, else none.
everypair::detail::Communicator test_communicator();

// `around` gets a function that runs the cases, and returns its status.
int run_tests(int argc, char** argv, const std::function<int(const std::function<int()>&)>& around);
