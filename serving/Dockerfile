# From the project's folder: docker build -f serving/Dockerfile -t automl-elm-serve .
FROM python:3.14-slim

COPY serving/requirements.txt /source/
RUN pip install --no-cache-dir -r /source/requirements.txt
COPY pyproject.toml README.md LICENSE /source/
COPY search_spaces /source/search_spaces
COPY automl_elm /source/automl_elm
RUN pip install --no-cache-dir --no-deps /source

USER 65534:65534
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); assert c.getresponse().status == 200"]
# It refuses to start without AUTOML_ELM_API_KEY or --no-auth.
ENTRYPOINT ["automl-elm", "serve", "--host", "0.0.0.0"]
CMD ["/model.onnx"]
