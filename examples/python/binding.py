"""A small binding, for docs/binding.md. PE 1 adds up the squares of the workers' numbers."""

import struct
import sys
import traceback
from ctypes import (
    CDLL,
    RTLD_GLOBAL,
    Structure,
    byref,
    c_char_p,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
    string_at,
)

MAIN_PE = 1
DATA = 0
NOTICE = 239

LIBRARY = CDLL("libmpsystem.so.1", RTLD_GLOBAL)
LIBRARY.mpsystem_create.restype = c_void_p
LIBRARY.mpsystem_error.restype = c_char_p


class Envelope(Structure):
    _fields_ = [("sender", c_uint32), ("opcode", c_uint32), ("size", c_uint64)]


class JobIsEnding(Exception):
    pass


class Job:
    def __init__(self) -> None:
        self.handle = c_void_p(LIBRARY.mpsystem_create())
        self.call("start")
        self.call("sync")
        self.pe = self.call("this_pe")
        self.pe_count = self.call("pe_count")

    def call(self, name: str, *arguments: object) -> int:
        result: int = getattr(LIBRARY, "mpsystem_" + name)(self.handle, *arguments)
        if result < 0:
            raise RuntimeError(LIBRARY.mpsystem_error(self.handle).decode())
        return result

    def send(self, to: int, payload: bytes) -> None:
        self.call("send", to, DATA, payload, c_size_t(len(payload)))

    def receive(self) -> bytes:
        address, envelope = c_void_p(), Envelope()
        while True:
            self.call("borrow", byref(address), byref(envelope))
            payload = string_at(address, envelope.size)
            self.call("return", address)
            if envelope.opcode != NOTICE:
                return payload
            _, error = struct.unpack("Qq", payload)
            if envelope.sender == MAIN_PE or error != 0:
                raise JobIsEnding


def main() -> int:
    job = Job()
    try:
        if job.pe == MAIN_PE:
            print(sum(int(job.receive()) for _ in range(job.pe_count - 1)))
        else:
            job.send(MAIN_PE, str(job.pe**2).encode())
    except JobIsEnding:
        pass
    except Exception:  # noqa: BLE001 (every failure must reach quit)
        traceback.print_exc()
        return job.call("quit", 1)
    return job.call("quit", 0)


sys.exit(main())
