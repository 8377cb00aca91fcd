# docs/install.md says how to run this image.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
# Mirrors. They stay in this stage, and don't reach the image.
ARG PIP_INDEX_URL
ARG HF_ENDPOINT
ARG WHYERR_TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PATH=/opt/whyerr/bin:$PATH \
    PIP_CONSTRAINT=/src/constraints.txt \
    PIP_BUILD_CONSTRAINT=/src/constraints.txt \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    PIP_NO_CACHE_DIR=1 \
    WHYERR_CACHE=/var/cache/whyerr
WORKDIR /src

# torch comes first, as PyPI's build of it would bring several GB of CUDA.
COPY constraints.txt ./
RUN python3 -m venv /opt/whyerr \
    && pip install --no-deps --only-binary :all: --index-url "$WHYERR_TORCH_INDEX" torch
COPY . ./
RUN pip install ".[postgres]"

# A question in plain words exports the model. `ask` succeeds without one, so look for the file.
RUN whyerr ask --index /tmp/index "something else is listening on my port" \
    && ls "$WHYERR_CACHE"/models/*/model.onnx

FROM ${BASE}
RUN useradd --uid 10001 --create-home whyerr \
    && install --directory --owner whyerr --group whyerr --mode 700 /var/lib/whyerr
COPY --from=build /opt/whyerr /opt/whyerr
COPY --from=build --chown=10001:10001 /var/cache/whyerr /var/cache/whyerr

# A published port needs this host. On it, `serve` refuses to start without WHYERR_API_KEY.
ENV PATH=/opt/whyerr/bin:$PATH \
    WHYERR_CACHE=/var/cache/whyerr \
    WHYERR_INDEX=/var/lib/whyerr \
    WHYERR_HOST=0.0.0.0 \
    WHYERR_PORT=8000
# A number, so that Kubernetes can tell that it isn't root.
USER 10001:10001
WORKDIR /home/whyerr
VOLUME /var/lib/whyerr
EXPOSE 8000

# trust_env=False keeps a proxy that is set for `sync` out of it.
HEALTHCHECK --interval=30s --timeout=10s --start-period=2m CMD ["python", "-c", \
    "import httpx, os; httpx.get(f'http://127.0.0.1:{os.environ[\"WHYERR_PORT\"]}/readyz', trust_env=False).raise_for_status()"]
ENTRYPOINT ["whyerr"]
CMD ["serve"]
