FROM python:3.11-slim

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[learn]"
RUN useradd --uid 10001 --no-create-home crowdroute && install -d -o crowdroute /data

USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000

HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
CMD ["crowdroute", "serve", "--host", "0.0.0.0", "--port", "8000"]
