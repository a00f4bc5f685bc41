FROM python:3.11-slim

# Extras of the package, such as "local" for models that run in the container, or "local,celery".
ARG EXTRAS=""

# git names the user in the release history, and keeps the code of promoted Python functions.
RUN apt-get update \
    && apt-get install -y --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/*

RUN --mount=type=bind,target=/source,rw \
    pip install --no-cache-dir -c /source/constraints.txt "/source${EXTRAS:+[$EXTRAS]}"

# The workspace is mounted, and its owner's ids take the place of these; see compose.yaml. That
# user has no home folder, so models are cached in the workspace.
USER 1000:1000
ENV HOME=/tmp \
    USER=qa-pipeline \
    HF_HOME=/workspace/.qa-pipeline/huggingface \
    PYTHONUNBUFFERED=1 \
    QA_PIPELINE_WORKSPACE=/workspace
WORKDIR /workspace

EXPOSE 3000 3071
ENTRYPOINT ["qa-pipeline"]
CMD ["--help"]
