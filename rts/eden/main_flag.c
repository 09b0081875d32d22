/* IAmMainThread in the shared library of the byte ABI. It has 4 bytes, and had one in 0.1.0. The
 * loader complains if a program's copy is smaller than ours, so programs of that release find its
 * first byte under an older version of the symbol. packaging/eden.map names the versions. */
#include <stdint.h>

__attribute__((visibility("default"))) uint32_t IAmMainThread = 0;

__asm__(
    ".symver IAmMainThread, IAmMainThread@@@MPSYSTEM_0.2\n"
    ".globl first_byte\n"
    ".type first_byte, STT_OBJECT\n"
    ".set first_byte, IAmMainThread\n"
    ".size first_byte, 1\n"
    ".symver first_byte, IAmMainThread@MPSYSTEM_0.1\n");
