"""Systems turn pairs into answers: a network, a function, or stored predictions."""
