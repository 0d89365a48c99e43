ARG BASE_IMAGE=python:3.12-slim
FROM ${BASE_IMAGE}

# Outside a release, a runner builds this in every job, so:
# wheels only, no resolving, and nothing to compile.
COPY requirements.txt /opt/requirements.txt
RUN python -m pip install --quiet --no-cache-dir --disable-pip-version-check \
      --root-user-action=ignore --only-binary=:all: --no-deps --require-hashes \
      -r /opt/requirements.txt
COPY gate /opt/toolcall-gate/gate
RUN python -m compileall -q /opt/toolcall-gate \
 && echo /opt/toolcall-gate > "$(python -c 'import site; print(site.getsitepackages()[0])')/gate.pth"

ENV TOOLCALL_GATE_IN_CONTAINER=1
# No shell, which would drop inputs with a hyphen. -I keeps the workspace's own `gate/` off the path.
ENTRYPOINT ["python", "-I", "-u", "-m", "gate.cli.action"]
