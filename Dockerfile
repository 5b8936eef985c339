FROM python:3.12-slim

# implicit is built against the system's OpenMP.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN sh /src/scripts/install_torch.sh python && pip install --no-cache-dir /src && rm -rf /src /root/.cache

RUN useradd --create-home fairviz
USER fairviz
WORKDIR /home/fairviz
# Compiled here, so that the first visitor does not wait for it.
RUN python -m fairviz.ui.warmup

EXPOSE 8501
ENTRYPOINT ["fairviz", "serve", "--host", "0.0.0.0", "--port", "8501", "--no-browser"]
