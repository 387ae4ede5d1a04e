/* What the program knows of the board. board.c also starts it. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>
#include <stdint.h>

/* Of the whole image. */
size_t flash_bytes(void);
size_t variable_bytes(void);

/* The most that the stack has held since the start. */
size_t stack_bytes(void);

/* These two count instructions by a timer. That works only under QEMU with `-icount shift=7`, where
 * each instruction takes the same time. */
void start_counting(void);
uint32_t instructions_counted(void);

#endif
