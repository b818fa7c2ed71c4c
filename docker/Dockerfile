# The daemon with microphone and camera, and without torch. From the repository's root:
#   docker compose -f docker/compose.yaml up --build

FROM python:3.11-slim-bookworm AS build
RUN apt-get update \
 && apt-get install -y --no-install-recommends gcc libc6-dev portaudio19-dev \
 && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml README.md LICENSE /src/
COPY engaged /src/engaged
COPY configs /src/configs
COPY models /src/models
RUN python -m venv /opt/engaged \
 && /opt/engaged/bin/pip install --no-cache-dir "/src[microphone,camera]"

FROM python:3.11-slim-bookworm
RUN apt-get update \
 && apt-get install -y --no-install-recommends libportaudio2 \
 && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home --home-dir /data --groups audio,video engaged
COPY --from=build /opt/engaged /opt/engaged
ENV PATH=/opt/engaged/bin:$PATH
USER 10001
WORKDIR /data
ENTRYPOINT ["engaged"]
CMD ["run"]
