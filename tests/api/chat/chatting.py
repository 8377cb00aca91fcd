"""Some of a server's routes in this process, and a stand-in for a language model."""

import json
from contextlib import contextmanager

from fastapi import FastAPI
from fastapi.testclient import TestClient


@contextmanager
def running(service, *routers):
    app = FastAPI()
    for router in routers:
        app.include_router(router)
    service.open()
    try:
        with TestClient(app) as client:
            client.service = service
            yield client
    finally:
        service.stop()


def completion(text, finish_reason="stop"):
    choice = {"message": {"content": text}, "finish_reason": finish_reason}
    return 200, {}, json.dumps({"choices": [choice]}).encode()
