# MNIST-8 on a bare-metal Cortex-M4. On Debian it needs the packages make, gcc-arm-none-eabi,
# libnewlib-arm-none-eabi and qemu-system-arm.
#
#     make run DIGITS=t10k-images-idx3-ubyte.gz

CONVOY = convoy
# An installed copy of the examples holds the model; in a checkout it is elsewhere.
MODEL = $(firstword $(wildcard ../compiled/mnist8.onnx) ../../cli/builtin/mnist8.onnx)
OPTIMIZE = speed
COUNT = 100
BUILD = build

CC = arm-none-eabi-gcc
CPU = -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard
CFLAGS = $(if $(filter size,$(OPTIMIZE)),-Os,-O2) -Wall -Wextra -Werror
LDFLAGS = -T mps2-an386.ld -nostartfiles --specs=nano.specs -Wl,--gc-sections

# Takes a second or two, and runs every time, so that no setting above can leave a stale image.
firmware:
	"$(CONVOY)" compile "$(MODEL)" --standalone --isa scalar --optimize $(OPTIMIZE) \
		--name mnist --output-dir "$(BUILD)"
	$(CC) $(CPU) $(CFLAGS) -ffunction-sections -fdata-sections -iquote "$(BUILD)" \
		main.c board.c host.c "$(BUILD)/mnist.c" $(LDFLAGS) -lm -o "$(BUILD)/mnist.elf"

# Takes the first COUNT images of DIGITS, an IDX file like MNIST's, plain or gzipped.
run: firmware
	@test -f "$(DIGITS)" || { echo "give an IDX file of digits as DIGITS=FILE" >&2; exit 1; }
	gzip -dcf "$(DIGITS)" | head -c $$((16 + 28 * 28 * $(COUNT))) >"$(BUILD)/digits.idx"
	cd "$(BUILD)" && qemu-system-arm -machine mps2-an386 -display none -serial none -monitor none \
		-semihosting -icount shift=7,sleep=off -kernel mnist.elf

.PHONY: firmware run
