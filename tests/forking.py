"""A `whyerr` command that starts at once, as importing is most of what a short command costs.

`forking.py SOCKET` imports whyerr, and waits. `forking.py SOCKET -- ARGUMENT...` has it fork the
real entry point, with the caller's arguments, folder, environment and standard streams.
"""

import json
import os
import socket
import sys

WIDTH = 12  # Of each number that is sent back.


def start(address, arguments, streams, environment):
    """Return the new process's id, and a connection on which its exit status will come."""
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)
    socket.send_fds(connection, [b"."], streams)
    connection.sendall(json.dumps([arguments, os.getcwd(), environment]).encode())  # noqa: PTH109
    connection.shutdown(socket.SHUT_WR)
    return int(connection.recv(WIDTH)), connection


def serve(address):
    # These are here, so that a caller doesn't pay for them.
    import gc
    import importlib
    import socketserver
    from importlib.metadata import entry_points

    import whyerr

    main = entry_points(group="console_scripts")["whyerr"].load()
    assert whyerr.Library
    # Not the server's own modules: its workers must be the first to import prometheus_client.
    libraries = (
        "faiss fastapi httpx mcp.server onnxruntime slack_bolt tantivy tokenizers tqdm uvicorn"
    )
    for library in libraries.split():
        importlib.import_module(library)
    for module in ("admin", "asking", "ingest", "learning", "serving", "team"):
        importlib.import_module(f"api.cli.{module}")
    gc.freeze()

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            streams = socket.recv_fds(self.request, 1, 3)[1]
            request = json.load(self.rfile)
            if not (child := os.fork()):
                run(main, streams, *request)
            self.wfile.write(b"%*d" % (WIDTH, child))
            self.wfile.write(b"%*d" % (WIDTH, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])))

    class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
        pass

    with Server(address, Handler) as server:
        print("ready", flush=True)
        server.serve_forever()


def run(main, streams, arguments, folder, environment):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[:] = ["whyerr", *arguments]
    status = 1
    try:
        status = main() or 0
    except SystemExit as end:
        status = end.code or 0
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        sys.stdout.flush()
        os._exit(status)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        _, ending = start(sys.argv[1], sys.argv[3:], [0, 1, 2], dict(os.environ))
        sys.exit(int(ending.recv(WIDTH)))
    serve(sys.argv[1])
