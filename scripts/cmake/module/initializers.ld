/* Keeps a module's static initializers from running at start-up, on a processor that may lack their instructions. */
SECTIONS {
  .data.rel.ro.initializers : ALIGN(8) {
    initializers_begin = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*)))
    KEEP(*(.init_array))
    initializers_end = .;
  }
}
