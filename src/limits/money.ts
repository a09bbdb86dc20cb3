import Big from "big.js";

/** Money is counted in whole units of the smallest fraction that a price can have. */
const UNITS = 1e8;
/** A count stays exact in a double up to here, which is 90 million in money. */
export const MAX_UNITS = 9e15;

export const toUnits = (money: string) => Math.min(new Big(money).times(UNITS).toNumber(), MAX_UNITS);
export const toMoney = (units: number) => new Big(units).div(UNITS).toFixed();
