"""A private ClickHouse cluster on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

from support import PEERS, Program, absent, require_program

SERVER_CONFIG = """<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host>
  <tcp_port>{port}</tcp_port>
  <path>{folder}/</path>
  <timezone>UTC</timezone>
  <mark_cache_size>16000000</mark_cache_size>
  <remote_servers><perfmill>{shards}</perfmill></remote_servers>
  <profiles><default><background_pool_size>1</background_pool_size></default></profiles>
  <quotas><default/></quotas>
  <users><default>
    <password/><profile>default</profile><quota>default</quota>
    <networks><ip>127.0.0.1</ip></networks>
  </default></users>
</yandex>"""
SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"


class Shard:
    def __init__(self, port):
        self.port = port
        self.options = ["--host", "127.0.0.1", "--port", str(port)]
        self.client = Program(require_program("clickhouse-client"))

    def __call__(self, sql):
        return self.client(*self.options, "--multiquery", "--query", sql).stdout

    def wait_for(self, server, log):
        deadline = time.monotonic() + 60
        while server.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.05)
        raise AssertionError(f"ClickHouse did not start: {log.read_text()}")


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                for _ in range(count)]


@contextmanager
def cluster(folder, shard_count):
    places = os.pathsep.join([str(PEERS), os.environ["PATH"], "/usr/sbin"])
    program = shutil.which("clickhouse-server", path=places) or absent("clickhouse-server")
    shards = [Shard(port) for port in free_ports(shard_count)]
    with ExitStack() as stack:
        for shard in shards:
            home = folder / str(shard.port)
            home.mkdir()
            config, log = home / "config.xml", home / "log"
            config.write_text(SERVER_CONFIG.format(
                port=shard.port, folder=home, shards="".join(SHARD.format(s.port) for s in shards)))
            server = stack.enter_context(subprocess.Popen(
                [program, f"--config-file={config}"], cwd=home, stdin=subprocess.DEVNULL,
                stdout=stack.enter_context(log.open("w")), stderr=subprocess.STDOUT))
            stack.callback(server.kill)
            shard.wait_for(server, log)
        yield shards
