"""What both hubs share: who may log in, and what each notebook may use."""

import sys

c = get_config()  # noqa: F821

# Everyone logs in with the password of a Unix account, and their notebooks run as that account.
c.JupyterHub.authenticator_class = "pam"
c.PAMAuthenticator.allowed_groups = {"cuda-students", "cuda-teachers"}
c.PAMAuthenticator.admin_groups = {"cuda-teachers"}

# Passwords must not cross a network in the clear. Put a web server with TLS in front of this
# address, or listen on "https://:443" and set c.JupyterHub.ssl_cert and ssl_key.
c.JupyterHub.bind_url = "http://127.0.0.1:8000"

# The caps, for each notebook.
c.Spawner.environment = {
    "WARPBOOK_CELL_SECONDS": "120",
    "WARPBOOK_DEVICE_MEMORY": "2G",  # on a GPU, some lessons need about half of that
    "WARPBOOK_SIM_THREADS": "2",
    "PATH": f"{sys.prefix}/bin:/usr/local/bin:/usr/bin:/bin",
}

c.Spawner.args = [
    # Anyone who can reach a kernel's TCP port can read its output. Socket files are private.
    "--KernelManager.transport=ipc",
    # A notebook that has been closed for two hours gives back its memory and its GPU context.
    "--MappingKernelManager.cull_idle_timeout=7200",
]

# A whole class arrives in the same minute.
c.Spawner.http_timeout = 300
