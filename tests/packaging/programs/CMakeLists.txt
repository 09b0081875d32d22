cmake_minimum_required(VERSION 3.16)
project(consumer C CXX)

find_package(mpsystem REQUIRED)

add_executable(threads threads.cc)
target_link_libraries(threads PRIVATE mpsystem::threads)

add_executable(plain_c plain_c.c)
target_link_libraries(plain_c PRIVATE mpsystem::mpsystem)

add_executable(eden_bytes eden_bytes.c)
target_link_libraries(eden_bytes PRIVATE mpsystem::eden)

add_executable(eden_words eden_words.c)
target_link_libraries(eden_words PRIVATE mpsystem::eden-words)
