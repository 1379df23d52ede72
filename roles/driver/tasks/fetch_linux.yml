---
- name: Fetch
  # The task after these reports a host that is away, as a failure that `rescue` sees.
  ignore_unreachable: true
  block:
    - name: Make the folder for the files
      ansible.builtin.file:
        path: "{{ (driver_needs.files + driver_needs.urls)[0].dest | dirname }}"
        state: directory
        mode: "0755"

    - name: Copy files from the controller
      ansible.builtin.copy:
        src: "{{ item.src }}"
        dest: "{{ item.dest }}"
        mode: "0644"
      loop: "{{ driver_needs.files }}"

    - name: Download files
      ansible.builtin.get_url:
        url: "{{ item.url }}"
        dest: "{{ item.dest }}"
        checksum: "{{ item.checksum }}"
        mode: "0644"
      loop: "{{ driver_needs.urls }}"
