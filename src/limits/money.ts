import Big from "big.js";

/** Money is counted in whole units of the smallest fraction that a price can have. */
const DECIMALS = 8;
/** A count stays exact in a double up to here, which is 90 million in money. */
export const MAX_UNITS = 9e15;

// Moving the exponent is exact, and far quicker than multiplying or dividing.
export const toUnits = (money: string) => Math.min(Number(`${money}e${DECIMALS}`), MAX_UNITS);
export const toMoney = (units: number) => (units === 0 ? "0" : new Big(`${units}e-${DECIMALS}`).toFixed());
