cmake_minimum_required(VERSION 3.10)
project(classify CXX)
set(CMAKE_CXX_STANDARD 11)

# CANN's set_env.sh, or `graphsink env`, says where the headers and the library are.
include_directories($ENV{DDK_PATH}/runtime/include)
link_directories($ENV{NPU_HOST_LIB})

add_executable(classify classify.cpp)
target_link_libraries(classify ascendcl)
