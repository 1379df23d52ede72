---
DOCUMENTATION:
  module: win_tool
  short_description: Unpack Python or fio on a Windows host
  description:
    - Checks a package that is on the host, and unpacks it below C(ssdlab\tools) in Program Files. The actions call it.
  options:
    name: {description: The tool., type: str, required: true, choices: [python, fio]}
    folder: {description: The name of its folder., type: str, required: true}
    package: {description: "The path of a .zip, .msi or .exe file.", type: str, required: true}
    checksum: {description: "The algorithm, a colon and the digest.", type: str, required: true}
  author: ssdlab maintainers
