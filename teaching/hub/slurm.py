"""JupyterHub for a class on a Slurm cluster: each student's server is a job with one GPU.

On a node that can submit jobs: jupyterhub -f slurm.py
The compute nodes must see this Python environment, and the students' homes, at the same paths.
"""

import os
import socket
import sys
from typing import Any

from batchspawner.api import BatchSpawnerAPIHandler
from jupyterhub.apihandlers import default_handlers

c = get_config()  # noqa: F821
load_subconfig("common.py", os.path.dirname(__file__))  # noqa: F821

c.JupyterHub.spawner_class = "batchspawner.SlurmSpawner"

# What each job asks for. Add req_partition or req_reservation if your cluster needs one.
c.SlurmSpawner.req_gres = "gpu:1"
c.SlurmSpawner.req_nprocs = "2"
c.SlurmSpawner.req_memory = "4G"
c.SlurmSpawner.req_runtime = "3:00:00"
c.Spawner.start_timeout = 900  # seconds that a student will wait in the queue

# Jobs call the hub back at this name.
c.JupyterHub.hub_ip = socket.gethostname()

# This runs in the job, as the student. sudo has reset PATH on the way. Sockets go on the node's
# own disk, since a home on a network may not hold them.
c.SlurmSpawner.req_prologue = f"""
export PATH="{sys.prefix}/bin:$PATH"
export JUPYTER_RUNTIME_DIR=$(mktemp -d)
trap 'rm -rf "$JUPYTER_RUNTIME_DIR"' EXIT
warpbook lessons "$HOME/lessons" >/dev/null || true
"""
c.SlurmSpawner.req_srun = ""  # the server runs in the batch script, and has all that it set
c.Spawner.env_keep = ["LANG", "LC_ALL", "CUDA_HOME", "WARPBOOK_CUDA", "SLURM_CONF"]


# batchspawner lets a student's request replace any of the values above, and lets a job set any
# attribute of its spawner. A class needs neither: a job has only its port to report.
def ignore_options(spawner: Any) -> None:
    spawner.user_options = {}


class PortHandler(BatchSpawnerAPIHandler):
    def get_json_body(self) -> dict[str, int]:
        return {"port": int(super().get_json_body()["port"])}


c.Spawner.pre_spawn_hook = ignore_options
default_handlers.insert(0, ("/api/batchspawner", PortHandler))
