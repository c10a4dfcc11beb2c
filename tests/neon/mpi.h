/* Stands in for MPI where the tests are built for another processor, and run as one process. */
#pragma once

using MPI_Comm = int;
inline constexpr MPI_Comm MPI_COMM_NULL = 0;
inline constexpr MPI_Comm MPI_COMM_WORLD = 1;

inline void MPI_Init(int* /*argc*/, char*** /*argv*/) {}
inline void MPI_Abort(MPI_Comm /*communicator*/, int /*status*/) {}
inline void MPI_Finalize() {}
