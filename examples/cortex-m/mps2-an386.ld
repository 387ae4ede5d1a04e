/* Arm's MPS2 board with a Cortex-M4, as QEMU emulates it. Its code memory stands in for flash. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}

ENTRY(reset)

SECTIONS {
    .text : {
        flash_start = .;
        KEEP(*(.vectors))
        *(.text .text.* .rodata .rodata.*)
    } > FLASH

    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    /* The first values of variables lie in flash, and the start-up code copies them. */
    .data : ALIGN(4) {
        data_start = .;
        *(.data .data.*)
        . = ALIGN(4);
        data_end = .;
    } > RAM AT > FLASH
    data_in_flash = LOADADDR(.data);
    flash_end = data_in_flash + SIZEOF(.data);

    .bss (NOLOAD) : {
        *(.bss .bss.* COMMON)
        . = ALIGN(4);
        bss_end = .;
    } > RAM

    /* The stack has the rest. There is no heap. */
    stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
