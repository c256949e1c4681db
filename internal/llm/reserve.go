package llm

import (
	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/units"
)

// hold is what one call has set aside.
type hold struct {
	output int // the limit, in tokens, under which it costs no more
	worst  units.Money
}

// quote returns the hold for a call with at most so much input, and whether it keeps all that
// has been spent within limit. To that end the output limit shrinks, as far as minOutput.
func (r record) quote(price config.Price, surcharge, limit units.Money, input, wanted int) (h hold, fits bool) {
	left := limit - r.Before.Cost - r.Spent.Cost
	h.output = affordable(price, input, wanted, left-surcharge)
	h.worst = worstCase(price, input, h.output) + surcharge
	return h, h.worst == 0 || h.worst <= left
}

// reserve counts a call at its worst case, and returns that.
func (r *record) reserve(h hold) Usage {
	reserved := Usage{Calls: 1, Cost: h.worst}
	r.Spent, r.Reserved = r.Spent.plus(reserved), r.Reserved+1
	return reserved
}

// book puts what a call came to in the place of its reservation, and returns that.
// billed is false if it surely cost nothing. With no usage, the reservation stands.
func (r *record) book(h hold, price config.Price, used tokens, billed bool) (booked Usage) {
	switch {
	case !billed:
		r.Reserved--
	case used.known():
		booked, r.Reserved = used.usage(price), r.Reserved-1
	default:
		booked = Usage{Calls: 1, Cost: max(h.worst, used.charged)}
	}
	r.Spent = r.Spent.plus(booked).plus(Usage{Calls: -1, Cost: -h.worst})
	return booked
}
