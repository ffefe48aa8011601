cmake_minimum_required(VERSION 3.10)
project(sum C CXX)
find_package(MPI 5.0 REQUIRED COMPONENTS C CXX)
message(STATUS "launcher: ${MPIEXEC_EXECUTABLE}")

add_executable(sum_c ../sum.c)
target_link_libraries(sum_c MPI::MPI_C)

configure_file(../sum.c sum.cpp COPYONLY)
add_executable(sum_cxx ${CMAKE_CURRENT_BINARY_DIR}/sum.cpp)
target_link_libraries(sum_cxx MPI::MPI_CXX)
