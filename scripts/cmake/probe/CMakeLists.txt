# Configures only where the dependencies named by WANTED are found. scripts/setup uses it to see what is missing.
cmake_minimum_required(VERSION 3.22)
project(everypair_probe LANGUAGES C CXX)

set(EVERYPAIR_PROGRAM ON)
set(EVERYPAIR_TESTS ON)
set(EVERYPAIR_MPI ON)
include(../${WANTED}.cmake)
