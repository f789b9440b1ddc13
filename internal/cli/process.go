package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// repeatedSignal is how long after the first signal another one counts as the same. timeout(1) signals
// both the process and its group, and a hang-up comes from both the terminal and the shell.
const repeatedSignal = 500 * time.Millisecond

// Main runs one command line with the process's own signals and streams, and returns the exit code.
func Main(args []string) int {
	go paceGarbageCollector()
	interrupted := notifyOfInterrupt()
	ctx, stop := context.WithCancel(interrupted)
	defer stop()
	streams := Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	if terminalWidth(os.Stdout) > 0 {
		return Run(ctx, args, streams)
	}

	// With this, a write to a closed pipe returns an error and does not end the process.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	out := &redirectedOutput{
		destination: os.Stdout,
		fallback:    stderrOrTerminal{},
		started:     time.Now(),
		interrupted: interrupted.Done(),
		stopCommand: stop,
	}
	streams.Out = out
	code := Run(ctx, args, streams)
	switch out.state {
	case readerLeft:
		// The recording is closed by now. This write ends the process with SIGPIPE, as a shell expects after head.
		signal.Stop(brokenPipes)
		_, _ = io.WriteString(os.Stdout, "\n")
		return exitIncomplete
	case divertedByFailure:
		// Standard output failed, as on a full disk, and the rest went to the fallback.
		return exitIncomplete
	default:
		return code
	}
}

// notifyOfInterrupt returns a context that the first signal ends, which asks for the report so far.
// A later signal ends the process as usual.
func notifyOfInterrupt() context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// Asking for SIGHUP would undo nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() { time.AfterFunc(repeatedSignal, stop) })
	return ctx
}

// stderrOrTerminal writes to standard error. After 2>&1 that is the same closed pipe, and only the terminal is left.
type stderrOrTerminal struct{}

func (stderrOrTerminal) Write(text []byte) (int, error) {
	if n, err := os.Stderr.Write(text); err == nil {
		return n, nil
	}
	terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0)
	if err != nil {
		return 0, err
	}
	defer terminal.Close() //nolint:errcheck // nothing is buffered
	return terminal.Write(text)
}
