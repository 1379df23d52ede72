"""A WS-Management service on loopback in front of the Wine host, for Ansible's real WinRM and PSRP plugins.

A WinRM command runs as the `wine` connection runs it. PSRP's messages are passed to a real PowerShell in server mode.
"""

import base64
import queue
import re
import socket
import threading
import uuid
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree as ET

from rigs import free_port, windows

_SHELL = "http://schemas.microsoft.com/wbem/wsman/1/windows/shell"
_ENVELOPE = (
    '<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" '
    'xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing" '
    'xmlns:w="http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd" xmlns:x="http://schemas.xmlsoap.org/ws/2004/09/transfer" '
    f'xmlns:rsp="{_SHELL}"><s:Header><a:RelatesTo>{{}}</a:RelatesTo></s:Header><s:Body>{{}}</s:Body></s:Envelope>'
)
_FAULT = (
    "<s:Fault><s:Code><s:Value>s:Receiver</s:Value></s:Code><s:Reason><s:Text>{1}</s:Text></s:Reason><s:Detail>"
    '<f:WSManFault xmlns:f="http://schemas.microsoft.com/wbem/wsman/1/wsmanfault" Code="{0}" Machine="rig">'
    "<f:Message>{1}</f:Message></f:WSManFault></s:Detail></s:Fault>"
)
_TIMED_OUT = (2150858793, "The operation did not finish in the time that was allowed.")
_NO_SUCH_SHELL = (2150858843, "The shell was not found on the server.")
_OPERATION_S = 5
_POOL = str(uuid.UUID(int=0))


class FaultError(Exception):
    """The answer is a SOAP fault, with this code and text."""


def _stream(name, command, text):
    of_command = f' CommandId="{command}"' if command else ""
    return f'<rsp:Stream Name="{name}"{of_command}>{text}</rsp:Stream>'


def _next(answers):
    try:
        return answers.get(timeout=_OPERATION_S)
    except queue.Empty:
        raise FaultError(*_TIMED_OUT) from None


class CommandShell:
    """A command starts once its output is asked for, since all of its input has then been sent."""

    def __init__(self, prefix):
        self._prefix, self._lines, self._input, self._answers = prefix, {}, defaultdict(bytes), defaultdict(queue.Queue)

    def command(self, command, line):
        self._lines[command] = line

    def send(self, command, _name, text):
        self._input[command] += base64.b64decode(text)

    def receive(self, command):
        if line := self._lines.pop(command, None):
            threading.Thread(target=self._run, args=[command, line], daemon=True).start()
        return _next(self._answers[command])

    def _run(self, command, line):
        done = windows.execute(self._prefix, line, self._input[command])
        streams = (
            _stream(name, command, base64.b64encode(getattr(done, name)).decode()) for name in ("stdout", "stderr")
        )
        state = f'<rsp:CommandState CommandId="{command}" State="{_SHELL}/CommandState/Done">'
        self._answers[command].put(
            f"{''.join(streams)}{state}<rsp:ExitCode>{done.returncode}</rsp:ExitCode></rsp:CommandState>"
        )

    def signal(self, command):
        self._input.pop(command, None)

    def close(self):
        self._lines.clear()


class RunspacePool:
    """PowerShell's server mode carries PSRP's fragments in lines of XML."""

    def __init__(self, prefix, first_message):
        self._process = windows.start(prefix, r"C:\rig\session.py", "--psrp")
        self._answers, self._acknowledged = defaultdict(queue.Queue), threading.Semaphore(0)
        threading.Thread(target=self._listen, daemon=True).start()
        self.send(None, "stdin", first_message)

    def _listen(self):
        for line in self._process.stdout:
            if found := re.search(rb"<Data .*PSGuid='(.*)'>(.*)</Data>", line):
                self._answers[found[1].decode()].put(found[2].decode())
            elif re.search(rb"<\w+Ack ", line):
                self._acknowledged.release()

    def _write(self, line):
        """PowerShell works on lines side by side, so each must be acknowledged before the next is sent."""
        self._process.stdin.write(f"{line}\n".encode())
        self._process.stdin.flush()
        self._acknowledged.acquire(timeout=60)

    def command(self, command, first_message):
        self._write(f"<Command PSGuid='{command}' />")
        self.send(command, "stdin", first_message)

    def send(self, command, name, text):
        stream = "PromptResponse" if name == "pr" else "Default"
        self._write(f"<Data Stream='{stream}' PSGuid='{command or _POOL}'>{text}</Data>")

    def receive(self, command):
        return _stream("stdout", command, _next(self._answers[(command or _POOL).lower()]))

    def signal(self, command):
        self._write(f"<Close PSGuid='{command}' />")

    def close(self):
        self._process.stdin.close()
        self._process.wait(60)


class Service:
    """`shells_opened` counts the shells and runspace pools so far."""

    def __init__(self, wine):
        self._wine, self._port = wine, free_port()
        self._shells, self._links, self.shells_opened = {}, [], 0
        self._listen()

    def variables(self, plugin):
        return {
            **self._wine.variables(),
            "ansible_connection": plugin,
            "ansible_host": "127.0.0.1",
            "ansible_port": self._port,
            "ansible_user": "lab",
            "ansible_password": "lab",
            "ansible_winrm_scheme": "http",
            "ansible_winrm_transport": "basic",
            "ansible_psrp_protocol": "http",
            "ansible_psrp_auth": "basic",
            "ansible_psrp_message_encryption": "never",
            "ansible_psrp_ignore_proxy": True,
        }

    @contextmanager
    def dropped(self):
        """No connection is kept or accepted in this block, and afterwards every shell is forgotten."""
        self.close()
        try:
            yield
        finally:
            self._listen()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        for link in self._links:
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)
        while self._shells:
            self._shells.popitem()[1].close()

    def _listen(self):
        service = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                service._links.append(self.connection)
                status, text = service._answer(self.rfile.read(int(self.headers["Content-Length"])))
                with suppress(OSError):
                    self.send_response_only(status)
                    self.send_header("Content-Length", str(len(text)))
                    self.end_headers()
                    self.wfile.write(text)

        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), Handler)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def _answer(self, sent):
        request = ET.fromstring(sent)
        try:
            status, body = 200, self._act(request.findtext(".//{*}Action").rpartition("/")[2], request)
        except FaultError as fault:
            status, body = 500, _FAULT.format(*fault.args)
        return status, _ENVELOPE.format(request.findtext(".//{*}MessageID"), body).encode()

    def _act(self, action, request):
        if action == "Create":
            return self._create(request)
        if action == "Get":
            raise FaultError(5, "The service's configuration may not be read.")
        shell_id = request.findtext(".//{*}Selector")
        if shell_id not in self._shells:
            raise FaultError(*_NO_SUCH_SHELL)
        shell = self._shells[shell_id]
        command = next((node.get("CommandId") for node in request.iter() if node.get("CommandId")), None)
        answer = ""
        if action == "Command":
            command = command or str(uuid.uuid4()).upper()
            words = (node.text or "" for node in request.find(".//{*}CommandLine"))
            shell.command(command, " ".join(words).strip())
            answer = f"<rsp:CommandId>{command}</rsp:CommandId>"
        elif action == "Send":
            for stream in request.iterfind(".//{*}Stream"):
                shell.send(command, stream.get("Name"), stream.text or "")
        elif action == "Receive":
            answer = shell.receive(command)
        elif action == "Signal":
            shell.signal(command)
        else:
            self._shells.pop(shell_id).close()
        return f"<rsp:{action}Response>{answer}</rsp:{action}Response>"

    def _create(self, request):
        shell_id = request.find(".//{*}Shell").get("ShellId") or str(uuid.uuid4()).upper()
        first_message, prefix = request.findtext(".//{*}creationXml"), self._wine.prefix
        self._shells[shell_id] = RunspacePool(prefix, first_message) if first_message else CommandShell(prefix)
        self.shells_opened += 1
        selector = f'<w:SelectorSet><w:Selector Name="ShellId">{shell_id}</w:Selector></w:SelectorSet>'
        return f"<x:ResourceCreated><a:ReferenceParameters>{selector}</a:ReferenceParameters></x:ResourceCreated>"
