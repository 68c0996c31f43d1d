// Runs board.sv. Its serial adapter is the pseudo-terminal on standard input, and SIGUSR1 presses
// its button. It ends when the other side of that terminal is closed.
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "Vtop.h"
#include "Vtop__Dpi.h"

static volatile std::sig_atomic_t pressed = 0;

int from_host() {
  unsigned char value;
  if (read(STDIN_FILENO, &value, 1) == 1) return value;
  if (errno != EAGAIN) std::exit(0);
  return -1;
}

void to_host(int value) {
  const unsigned char byte = value;
  if (write(STDIN_FILENO, &byte, 1) != 1) std::exit(1);
}

svBit button_pressed() {
  if (!pressed) return 0;
  pressed = 0;
  return 1;
}

int main(int count, char** arguments) {
  std::signal(SIGUSR1, [](int) { pressed = 1; });
  fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
  VerilatedContext context;
  context.commandArgs(count, arguments);
  Vtop board(&context);
  while (!context.gotFinish()) {
    board.eval();
    context.time(board.nextTimeSlot());
  }
}
