"""Tests that start servers or cloud clients run only where loopback is all there is."""

import socket

import pytest

# With some modules loaded, the kernel gives each namespace these. They lead nowhere.
IDLE_TUNNELS = {"erspan0", "gre0", "gretap0", "ip6_vti0", "ip6gre0", "ip6tnl0", "ip_vti0", "sit0"}


def refuse_any_network():
    if others := {name for _, name in socket.if_nameindex()} - {"lo", "tunl0", *IDLE_TUNNELS}:
        raise pytest.UsageError(
            f"this machine's network is in reach ({', '.join(sorted(others))}); "
            "run these tests with make, or through tools/loopback-only"
        )
