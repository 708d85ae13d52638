/* Nothing runs from these addresses. */
ENTRY(start)
boot_start = 0x10000;
code_start = 0x10000;
ram_start = 0x20000000;
stack_top = 0x20100000;
