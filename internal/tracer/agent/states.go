package agent

import "github.com/pgogate/pgogate/internal/tracer/asm"

// A State says how to get the program's registers from a thread's, before some instruction of
// translated code or of the agent. A signal can come anywhere, so every instruction has one.
type State uint8

// In these states the thread stands for the program at the mark's origin.
const (
	Copied     State = iota // the code is the program's own, so each byte further on is one further from the origin
	Clean                   // the registers are the program's
	SavedRCX                // but for RCX
	Spilled                 // but for those that a lookup borrows
	SavedRBP                // but for RBP
	SavedRSI                // but for RSI
	SavedRDI                // but for RDI
	Sequencing              // but for R14 and R15
	BeforeCall              // but for R11, which lies 16 bytes below the stack's top
	InCall                  // and R11 holds a return address, which is still to be pushed
	AfterCall               // and R11 holds a return address, which is to replace the one on the stack
)

// In these it is on its way along an edge that has not been counted. The registers of a lookup are spilled.
const (
	Branching     State = AfterCall + 1 + iota // R11 holds the target, and RCX the tag
	branchingCall                              // and R10 a return address, which is to replace the one on the stack
	returning                                  // RCX holds the tag and the stack the target; R10 and R11 are the program's
	keyed                                      // Target is set, and R11 holds the key
	keyedReturn                                // R11 holds the key, and the target has just been popped
	parking                                    // Target and Key are set
	savingFlags                                // and all registers are saved
	parked                                     // and the flags too
)

// In these it has no edge to count, or is in the agent for another reason.
const (
	pending       State = parked + 1 + iota // at Pending bytes from the origin
	pendingSaved                            // with the registers spilled
	arrived                                 // at Target, with the registers spilled
	returned                                // at the address that has just been popped, with the registers spilled
	arrivedByRet                            // and with them restored, and two words too many on the stack
	leaving                                 // at Target, with all registers saved
	beforeSyscall                           // at the system call before Next
	savingSyscall                           // with all registers saved
	afterSyscall                            // at Next
	sigreturning                            // at Dest, with all registers saved, and Next taken out of a signal's frame
	landing                                 // with the program's registers, Target and Key
	entering                                // on the way from the kernel to a handler
	recovered                               // parked, and LogAt is set
	busy                                    // holding signals back
	states
)

// A Mark gives the state from a position in translated code up to the next mark's. Marks are ordered as numbers.
type Mark uint64

const (
	stateBits  = 6
	originBits = 28
	// MaxText is the most bytes of code that one [Load] can have.
	MaxText = 1 << originBits
	// MaxCode is the most bytes that their translation can take.
	MaxCode = 1 << (64 - originBits - stateBits)
)

// A Writer writes code together with its marks.
type Writer struct {
	asm.Code
	Marks []Mark
}

// Mark sets the state of the instructions that follow. The origin is an offset in the program's code.
func (w *Writer) Mark(state State, origin uint32) {
	position := Mark(w.Len())
	if last := len(w.Marks) - 1; last >= 0 && w.Marks[last]>>(originBits+stateBits) == position {
		w.Marks = w.Marks[:last]
	}
	w.Marks = append(w.Marks, position<<(originBits+stateBits)|Mark(origin)<<stateBits|Mark(state))
}

func (w *Writer) state(state State) { w.Mark(state, 0) }
