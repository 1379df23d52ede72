---
DOCUMENTATION:
  module: win_call
  short_description: Do the work of an ssdlab module on a Windows host
  description:
    - Runs ssdlab's host code with the Python that M(ssd.lab.win_tool) installed. The actions call it.
  options:
    python: {description: The name of Python's folder., type: str, required: true}
    fio: {description: "The name of fio's folder, if it is needed.", type: str}
    program: {description: "The zipapp, in base64.", type: str, required: true}
    program_id: {description: A digest of the zipapp., type: str, required: true}
    request: {description: "The module's name and options, as JSON in base64.", type: str, required: true}
  author: ssdlab maintainers

RETURN:
  missing: {description: The tools that are not installed. Nothing is done while there are any., type: list}
  reply: {description: "The module's result, as JSON.", type: str}
